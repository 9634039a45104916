"""What the recorder and the shim share: seeing allocations and threads, and naming them alike in every build."""
