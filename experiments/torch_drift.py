"""The drift paper's network and its self-training in ordinary PyTorch, for `race.py`."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch_ssae import DEVICE


def two_layers(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(), nn.Linear(hidden, outputs))


class SelfTrainer:
    """Trained on `values`, with the sizes, the loss and the rounds of `config`."""

    def __init__(self, config, values, labels):
        torch.manual_seed(config.seed)
        self.config, self.mean, self.spread = config, values.mean(axis=0), values.std(axis=0)
        self.inputs, self.labels = self.scaled(values), torch.as_tensor(labels, device=DEVICE)
        self.classes, sizes, columns = int(labels.max()) + 1, config.network, values.shape[1]
        self.model = nn.ModuleDict(
            {
                "encoder": two_layers(columns, sizes.hidden, sizes.latent),
                "decoder": two_layers(sizes.latent, sizes.hidden, columns),
                "head": two_layers(sizes.latent, sizes.head, self.classes),
            }
        ).to(DEVICE)
        self.learn(self.model, self.inputs, self.labels, config.train.epochs)

    def scaled(self, values):
        return torch.as_tensor((values - self.mean) / self.spread, dtype=torch.float32, device=DEVICE)

    def centres(self, latent, labels):
        members = (labels[:, None] == torch.arange(self.classes, device=DEVICE)).float()
        return members, members.T @ latent / members.sum(dim=0).clamp(min=1)[:, None]

    def learn(self, model, inputs, labels, epochs):
        settings, weights = self.config.train, self.config.loss
        optimiser = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=DEVICE == "cuda")
        shape = (epochs * settings.epoch_steps, settings.batch_size)
        for batch in torch.randint(len(inputs), shape, device=DEVICE):
            latent = model.encoder(inputs[batch])
            members, means = self.centres(latent, labels[batch])
            scatter = (latent - members @ means).square().sum() / (latent - latent.mean(dim=0)).square().sum()
            error = functional.mse_loss(model.decoder(latent), inputs[batch])
            entropy = functional.binary_cross_entropy_with_logits(model.head(latent), members)
            optimiser.zero_grad()
            ((1 - weights.alpha) * error + weights.alpha * entropy + weights.statistic * scatter).backward()
            optimiser.step()

    @torch.no_grad()
    def judge(self, model, inputs):
        """Each row's class, and its latent Mahalanobis distance to that, in units of the training rows'."""
        known, latent = model.encoder(self.inputs), model.encoder(inputs)
        means, nearest = self.centres(known, self.labels)[1], model.head(latent).argmax(dim=1)
        ridge = 1e-3 * known.var(dim=0).mean() * torch.eye(known.shape[1], device=DEVICE)
        covariances = torch.stack([known[self.labels == k].T.cov() for k in range(self.classes)])
        inverses = (covariances + ridge).inverse()

        def distances(points, labels):
            offsets = points - means[labels]
            return torch.einsum("ri,rij,rj->r", offsets, inverses[labels], offsets).sqrt()

        return nearest, distances(latent, nearest) / distances(known, self.labels).quantile(0.95)

    def calibrated_answers(self, values):
        model, inputs, settings = copy.deepcopy(self.model), self.scaled(values), self.config.drift
        for bar in np.geomspace(settings.first_bar, settings.last_bar, settings.rounds):
            nearest, errors = self.judge(model, inputs)
            if (kept := errors <= bar).any():
                rows = torch.cat([self.inputs, inputs[kept]]), torch.cat([self.labels, nearest[kept]])
                self.learn(model, *rows, settings.epochs)
        return self.judge(model, inputs)[0].cpu().numpy()
