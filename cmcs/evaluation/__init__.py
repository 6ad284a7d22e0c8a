"""A trained model becomes codes, errors and pictures. It knows nothing of studies."""
