"""Many projects as one set to train on."""
