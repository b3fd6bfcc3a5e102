"""The shell that labd keeps open on a device, and the code that it runs there."""
