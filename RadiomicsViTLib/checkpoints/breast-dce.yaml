# Breast DCE-MRI. No model comes with this recipe, and it has been run on synthetic images only.
# Each row of the manifest names a 4D series. For ready-made subtraction volumes, copy this file and delete `frame`.
card:
  intended_input: A 4D breast DCE-MRI series whose frame 0 is before contrast, with a 3D outline of the lesion.
image:
  dimensions: 3
  frame: "2-0"  # an early phase less the pre-contrast one; a `frame` column or --frame overrules it
  voxel_mm: 1
  intensity: median
  level: 100
  features: {bin_count: 32}
  lesion_features: {feature_set: fusco}
  rim_pixels: 4
  outline: true
drop: ["depth_*", "*Level"]  # "down the image" means nothing in MRI
augmentation: {copies: 2}
