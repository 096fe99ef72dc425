"""The HTML report. It reads a record and never fits."""
