"""The FTIR paper's network and search in ordinary PyTorch, on a GPU if there is one, for `race.py`."""

import numpy as np
import optuna
import torch
from sklearn.model_selection import StratifiedKFold
from torch import nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")  # TF32, as JAX trains with


def block(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.LeakyReLU()


class SSAE(nn.Module):
    def __init__(self, columns, classes, settings):
        super().__init__()
        hidden, latent, head = (settings[f"network.{name}"] for name in ("hidden", "latent", "head"))
        first, second = (nn.Dropout(settings[f"train.{name}_dropout"]) for name in ("encoder", "head"))
        self.encoder = nn.Sequential(*block(columns, hidden), first, nn.Linear(hidden, latent), nn.Sigmoid())
        self.decoder = nn.Sequential(*block(latent, hidden), nn.Linear(hidden, columns), nn.Tanh())
        self.classifier = nn.Sequential(*block(latent, head), second, nn.Linear(head, classes))

    def forward(self, x):
        latent = self.encoder(x)
        return self.decoder(latent), self.classifier(latent)


def joint_loss(model, inputs, labels, alpha):
    reconstruction, logits = model(inputs)
    error = functional.mse_loss(reconstruction, inputs, reduction="sum") / len(inputs)
    return (1 - alpha) * error + alpha * functional.cross_entropy(logits, labels)


def fit(inputs, labels, settings, seed, compiled=False, epochs=100, batch_size=1024):
    torch.manual_seed(seed)
    inputs, labels = (torch.as_tensor(array, device=DEVICE) for array in (inputs, labels))
    model = SSAE(inputs.shape[1], int(labels.max()) + 1, settings).to(DEVICE)
    optimiser = torch.optim.Adam(
        model.parameters(), settings["train.learning_rate"], fused=DEVICE == "cuda" or None
    )
    loss = torch.compile(joint_loss, mode="reduce-overhead", dynamic=False) if compiled else joint_loss
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs), device=DEVICE).split(batch_size):
            optimiser.zero_grad()
            loss(model, inputs[batch], labels[batch], settings["loss.alpha"]).backward()
            optimiser.step()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return model.eval()


@torch.no_grad()
def logits(model, inputs):
    return model(torch.as_tensor(inputs, device=DEVICE))[1].cpu()


class Search:
    """An Optuna study whose values are mean validation cross-entropies."""

    def __init__(self, inputs, labels, space, seed):
        self.inputs, self.labels, self.space, self.seed = inputs, labels, space, seed
        self.folds = list(StratifiedKFold(3, shuffle=True, random_state=seed).split(inputs, labels))
        self.study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))

    def step(self, settings=None):
        """One trial, of `settings` or else of the sampler's choice."""
        if settings:
            self.study.enqueue_trial(settings)
        trial = self.study.ask(self.space)
        self.study.tell(trial, float(np.mean([self.loss(trial.params, *fold) for fold in self.folds])))

    def loss(self, settings, inside, held):
        model = fit(self.inputs[inside], self.labels[inside], settings, self.seed)
        return functional.cross_entropy(logits(model, self.inputs[held]), torch.as_tensor(self.labels[held]))
