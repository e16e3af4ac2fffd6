"""The conventions and guidelines of ICD-10-CM, applied to what a network has scored."""
