"""Self-contained HTML pages for the reports that have a picture."""
