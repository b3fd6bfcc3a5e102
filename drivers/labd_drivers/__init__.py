"""One file for each instrument. They import only `labd.model` and `labd.host`."""
