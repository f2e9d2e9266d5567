"""Images, their geometry, and the regions outlined on them."""
