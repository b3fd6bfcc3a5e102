"""What labd needs of the computer that it runs on."""
