"""Questions to the store: a run's records, document, progress and trace."""
