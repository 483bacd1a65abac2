import torch


def follow(page):
    torch.manual_seed(0)
    images, shift = torch.rand(8, 3, 32, 32), torch.tensor(0.5, requires_grad=True)
    page.python(
        "cost_loss",
        generator=lambda noise: noise + shift,
        noise=images.flip(0),
        images=images,
        clouds=torch.rand(3, 5, 2),
        targets=torch.rand(3, 4, 2),
        queries=torch.rand(5, 2),
        keys=torch.rand(4, 2),
        logits=torch.rand(5),
    )
    torch.testing.assert_close(shift.grad, torch.tensor(3.0 * 32 * 32))  # Of d shift^2.

    names = page.python("lg.ot.pair")
    assert torch.equal(names["x0"], names["x1"])
