"""`ccswitch report`, as text, JSON and a page."""
