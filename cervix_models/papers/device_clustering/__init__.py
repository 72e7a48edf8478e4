"""A Deep Clustering Method For Analyzing Uterine Cervix Images Across Imaging Devices."""
