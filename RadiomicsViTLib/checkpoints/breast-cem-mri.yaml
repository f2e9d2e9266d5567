# Contrast-enhanced mammography with DCE-MRI, on the 48 features and four images of Fusco et al. 2022.
# No model comes with this recipe, and it has been run on synthetic images only.
# The manifest has a row for each image, with `lesion_id`, and one of the names below as `view`. Any may be missing.
card:
  intended_input: >-
    Any of the recombined CC, early MLO and late MLO mammograms of a lesion and its 4D DCE-MRI series, each with an
    outline and named as the view CC, MLO-early, MLO-late or MRI.
image: null
views:
  CC: &mammogram {dimensions: 2, mode: volume, features: {feature_set: fusco}}
  MLO-early: *mammogram
  MLO-late: *mammogram
  MRI:
    dimensions: 3
    frame: "2-0"
    voxel_mm: 1
    intensity: median
    mode: volume
    features: {feature_set: fusco}
augmentation: {copies: 2}
