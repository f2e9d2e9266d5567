written_for: 252  # lesions
card:
  name: breast-us-malignancy
  intended_input: >-
    One grey-scale B-mode ultrasound image of a breast lesion, with the skin at the top, an outline that follows the
    lesion's margin, and a fifth of the lesion's width of tissue around it. No pixel size is needed. Age is optional.
  cohort: They are from BrEaST-Lesions-USG, with outlines by its radiologists.
  limits:
    - The cohort is small, and the model has not been tested on another hospital's scans.
    - The outline's regularity is an input, so an ellipse or a box in place of a true outline makes a lesion look benign.
    - Logistic regression on the same inputs does as well, within the uncertainty.
    - The probability is calibrated to a cohort in which 39% of lesions were malignant. In screening, far fewer are.
    - It cannot tell whether there is a lesion, and does not replace BI-RADS assessment or biopsy.
  terms: >-
    BrEaST-Lesions-USG is under CC BY 4.0. The data came from a third-party copy that could not be checked against the
    publisher's download, and the terms are as that copy states them.
  citations:
    - "BrEaST-Lesions-USG: Pawłowska et al. 2024, doi:10.1038/s41597-024-02984-z; TCIA, doi:10.7937/9WKK-Q141"

# Each lesion is resized to one width and one contrast, so neither zoom nor gain matters.
image:
  dimensions: 2
  remove_marks: true
  lesion_pixels: 80
  smoothing: 0.5
  intensity: standard
  features: {bin_count: 32}
  rim_pixels: 10
  outline: true
clinical: [age]
drop: ["size_*", "*Surface"]  # areas are equal after resizing
augmentation: {copies: 2, outline_pixels: 1, contrast: 0.15, blur_pixels: 1}
training: {members: 10, ridge: 3, consistency: 0.5, distillation: 0.8, learning_rate: 0.001, epochs: 20}
validation:
  repeats: 5
  designs_tried: 85
  baselines: {Logistic regression on the 104 standard features alone: ["original_*"]}
