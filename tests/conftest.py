import jax
from hypothesis import settings

jax.config.update("jax_numpy_rank_promotion", "raise")

settings.register_profile("jann", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("jann")
