"""What `watch`, `report` and `metrics` show. Nothing here writes state or makes a request."""
