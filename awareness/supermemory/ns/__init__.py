"""The newer API, which version 5 of the SDK calls. A namespace is a container tag."""
