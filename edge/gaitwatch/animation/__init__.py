"""Walks as animations. Nothing here is loaded unless a BVH file is asked for."""
