written_for: 447  # lesions
card:
  name: glioma-survival
  intended_input: >-
    A post-contrast T1 volume of an adult's diffuse glioma before surgery, on any intensity scale, skull-stripped or not,
    with an outline of the whole tumour: enhancing part, necrosis and oedema. Age in years is optional, and matters most.
  cohort: >-
    Most are patients of UCSF-PDGM, known only by a table of whole-lesion features. 54 have images: 51 of BraTS, 2 of
    UCSF-PDGM and 1 of UPenn-GBM.
  limits:
    - The cohorts are small. The slice tokens were learnt from 54 patients, and the AUC on those is very uncertain.
    - Age alone does nearly as well. Grade, IDH status, resection and treatment are unknown to the model.
    - Logistic regression on the same inputs does as well, within the uncertainty.
    - The probability is calibrated to a cohort in which about 7 in 10 were alive at 365 days.
    - It has not been tested prospectively, on children, or on scans after treatment.
  terms: >-
    UCSF-PDGM and UPenn-GBM are under CC BY 4.0. BraTS is for research, with citation. The feature table was computed by
    github.com/jmh4729/UT-AI-Glioblastoma-Pyradiomics-Tutorial, which states no licence. All data came from third-party
    copies that could not be checked against the publishers' downloads, and the terms are as those copies state them.
  citations:
    - "UCSF-PDGM: Calabrese et al. 2022, doi:10.7937/TCIA.BDGF-8V37"
    - "UPenn-GBM: Bakas et al., doi:10.7937/TCIA.709X-DN49"
    - "BraTS: Menze et al. 2015, doi:10.1109/TMI.2014.2377694; Bakas et al. 2017, doi:10.1038/sdata.2017.117;
      arXiv:1811.02629; arXiv:2107.02314"
    - "Survival of the TCGA cases: the TCGA Clinical Data Resource"
    - "TCIA: Clark et al. 2013, doi:10.1007/s10278-013-9622-7"

image:
  dimensions: 3
  merge_compartments: true
  voxel_mm: 1
  # The table's typical median, at which its bin width of 25 was applied.
  intensity: median
  level: 2300
  features: {bin_width: 200}
  # No rim: skull stripping has zeroed much of it.
  lesion_features:
    bin_width: 25
    families: [shape, glcm]
    # The texture features of the table that can be brought to one intensity scale without its images.
    features: [glcm_Autocorrelation, glcm_ClusterProminence, glcm_ClusterShade, glcm_ClusterTendency, glcm_Contrast,
      glcm_Correlation, glcm_DifferenceAverage, glcm_DifferenceEntropy, glcm_DifferenceVariance, glcm_Idmn, glcm_Idn,
      glcm_Imc1, glcm_Imc2, glcm_JointAverage, glcm_JointEnergy, glcm_JointEntropy, glcm_SumEntropy, glcm_SumSquares]
clinical: [age]
# Fine texture changes with the scanner and with resampling, and shape with the reader: hold the model steady.
augmentation: {copies: 3, outline_pixels: 0.7, blur_pixels: 0.7}
training: {members: 10, ridge: 2, distillation: 0.8, learning_rate: 0.001, epochs: 20}
validation: {repeats: 5, designs_tried: 128}
