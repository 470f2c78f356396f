"""Results as JSON, CSV, HTML and SVG files."""
