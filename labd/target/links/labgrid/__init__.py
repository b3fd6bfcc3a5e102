"""A place in a labgrid farm. labgrid replaces pyserial with a fork, so it runs in a Python of its own."""
