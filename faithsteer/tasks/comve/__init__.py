"""The ComVE task: which of two statements is against common sense (Wang et al. 2020)."""
