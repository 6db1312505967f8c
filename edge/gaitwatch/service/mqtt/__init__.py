"""Publishing over MQTT: connections, the outbox, and Home Assistant's discovery."""
