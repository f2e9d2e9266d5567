"""What the Slicer application adds to slicer-core, as far as the module needs it. The product knows nothing of this."""
