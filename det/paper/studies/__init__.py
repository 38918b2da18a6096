"""The paper's measurements that need no trained model: Table 1 and Figure 5."""
