"""Makes the model of the population: realistic walkers, what is learnt from them, and its scale."""
