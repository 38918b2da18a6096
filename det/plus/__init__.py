"""All that goes beyond the paper. The paper's models never import it."""
