"""The rules that turn one meter's samples into a span's energy and its uncertainty."""
