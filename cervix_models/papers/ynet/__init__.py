"""Y-Net: a segmentation autoencoder whose four-number code is also clustered."""
