"""The device, memory, dense algebra and counted work."""
