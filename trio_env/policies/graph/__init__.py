"""Plays a network from its ONNX graph, in NumPy. The graph may come from a stranger."""
