"""Random fleets and faults under the real `decide`, and the properties that must survive them."""
