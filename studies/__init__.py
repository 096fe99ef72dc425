"""The shipped studies and lessons. Each study is a module with `study(quick)`."""

STUDIES = {
    "which-error-bar": "All methods on eleven kinds of problem, ending in which to use when",
    "against-the-field": "Our methods beside scikit-learn, MAPIE, NGBoost, Bambi and a deep ensemble",
    "optimise-or-integrate": "evidence and map against exact, as ill-determined weights grow",
    "laplace-versus-hmc": "A network's error bars as its width grows and its data shrink",
    "sampler-calibration": "Simulation-based calibration of the Bayesian methods",
    "noise-bias": "The bias of maximum likelihood, and noise that varies (thesis, chapter 4)",
    "oil-flow": "Constant against varying noise in gamma densitometry (thesis, experiment 2)",
    "input-density": "Error bars against the density of the inputs (thesis, section 3.4)",
    "error-bar-bounds": "What one more row does to an error bar (thesis, section 3.3)",
    "hessians": "The accuracy and cost of five Hessians (thesis, chapter 2)",
    "olympic-polynomials": "Choosing a polynomial's order (lecture)",
    "student-noise": "Student's t against Gaussian noise, with and without outliers",
    "two-branches": "Mixture density networks on an inverse problem",
    "correlated-targets": "Recovering the correlation of two targets' noise",
    "known-errors": "Known errors of the target and of the inputs",
    "equation-coverage": "An equation's parameters, derived quantities and read-backs",
    "dependent-rows": "What it costs to ignore groups, series, counts, limits and noisy inputs",
    "where-to-measure": "Two rules for the next row, against random sampling",
    "conformal-coverage": "Conformal intervals where the model is wrong",
    "prior-sensitivity": "How many rows it takes for the hyperprior not to matter",
}
