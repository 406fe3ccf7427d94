"""The optimiser of the depth network: Jordan et al.'s Muon for its convolutions, and Adam for the rest."""

import torch

_MOMENTUM, _DECAY = 0.95, 0.1
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Muon:
    """All kernels are padded into one batch, and the `rate` is a tensor, so a CUDA graph can hold a step."""

    def __init__(self, network):
        self.kernels, rest = [], []
        for name, weights in network.named_parameters():
            (self.kernels if weights.ndim == 4 and "head" not in name else rest).append(weights)
        self.rate = rest[0].new_zeros(())
        self.adam = torch.optim.AdamW(
            rest, self.rate.clone(), (0.9, 0.98), weight_decay=0, fused=True, capturable=self.rate.is_cuda
        )
        shapes = [(len(each), each[0].numel()) for each in self.kernels]
        self.grads, self.momentum, self.update = self.rate.new_zeros(3, len(shapes), *map(max, *shapes))
        self.grad_views, self.update_views = self._views(self.grads), self._views(self.update)
        self.scales = self.rate.new_tensor([0.2 * max(shape) ** 0.5 for shape in shapes]).view(-1, 1, 1)

    def _views(self, batch):
        return [
            padded[: len(kernel), : kernel[0].numel()].unflatten(1, kernel.shape[1:])
            for padded, kernel in zip(batch, self.kernels, strict=True)
        ]

    @torch.no_grad()
    def step(self):
        torch._foreach_copy_(self.grad_views, [each.grad for each in self.kernels])
        x = self.grads.lerp(self.momentum.lerp_(self.grads, 1 - _MOMENTUM), _MOMENTUM)
        x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
        x, (a, b, c) = x.bfloat16() if x.is_cuda else x, _NEWTON_SCHULZ
        for _ in range(5):  # toward the nearest orthogonal matrix
            square = x @ x.mT
            x = a * x + (b * square + c * square @ square) @ x
        torch.mul(x, self.scales * self.rate, out=self.update)
        torch._foreach_mul_(self.kernels, 1 - _DECAY * self.rate)
        torch._foreach_add_(self.kernels, self.update_views, alpha=-1)
        self.adam.param_groups[0]["lr"].copy_(self.rate / 2)
        self.adam.step()
