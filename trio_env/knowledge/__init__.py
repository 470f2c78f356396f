"""What one seat may know: its view, what it recalls, and what it can infer."""
