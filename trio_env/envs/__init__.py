"""The environments: PettingZoo's AEC, the batch, and Gymnasium's single seat."""
