from review.banks import banks  # noqa: F401
