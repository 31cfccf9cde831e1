"""What stands round a network, and the saved model."""
