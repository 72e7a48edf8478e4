"""What is in a folder of photographs: its cameras, its faults and its leaks between splits."""
