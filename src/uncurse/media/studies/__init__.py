"""What is learnt by fitting the model many times: the grid, the self-check and validation."""
