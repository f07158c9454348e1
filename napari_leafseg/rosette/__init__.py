"""Plants, their centres, and the leaves that explain the evidence."""
