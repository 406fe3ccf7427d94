"""What every stage stands on: errors, progress, threads, kernels, colour and lazy arrays."""
