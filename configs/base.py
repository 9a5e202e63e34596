"""Every setting, with the value that it has unless a config changes it."""

from ml_collections import ConfigDict

from ssae_jax.configs import drift

ACTIVATIONS = ("linear", "leaky_relu", "sigmoid", "tanh")
CHOICES = {
    "front": ("spectra", "sensors", "minmax", "standard"),
    "data.builtin": ("chamber", "array", "uci"),
    "network.latent_activation": ACTIVATIONS,
    "network.output_activation": ACTIVATIONS,
} | drift.CHOICES
RANGES = {  # any other number only has to be finite and not negative
    "seed": (0, 2**32 - 1),
    "network.hidden": (1, 16384),
    "network.latent": (1, 512),
    "network.head": (1, 16384),
    "loss.alpha": (0.001, 1),
    "train.epochs": (1, 100_000),
    "train.epoch_steps": (0, 10_000),
    "train.batch_size": (2, 65536),
    "train.learning_rate": (1e-8, 1),
    "train.encoder_dropout": (0, 0.95),
    "train.head_dropout": (0, 0.95),
    "train.members": (1, 64),
    "answers.false_alarms": (1e-6, 0.5),
    "answers.false_unknowns": (1e-6, 0.5),
} | drift.RANGES


def defaults() -> ConfigDict:
    config = ConfigDict()
    config.seed = 0
    config.workdir = ""  # the default of --workdir
    config.front = "spectra"  # the preprocessing; minmax and standard are the papers'
    config.class_names = ()  # (class, name) pairs, for reports

    # The defaults of the flags with these names. `train` is that of --data.
    config.data = data = ConfigDict()
    data.train = ""
    data.test = ""
    data.background = ""
    data.unlabelled = ""
    data.label = ""
    data.group = ""
    data.ignore = ()
    data.keep = ()
    data.metadata = ""
    data.recordings = False
    data.ambient = False
    data.skip_bad_rows = False
    data.builtin = "chamber"  # what a run without data uses: chamber, array (both simulated) or uci

    config.network = network = ConfigDict()
    network.hidden = 128
    network.latent = 16
    network.head = 32
    network.latent_activation = "linear"
    network.output_activation = "linear"
    network.batch_norm = False
    network.decoder = True

    # (1 - alpha) × reconstruction + alpha × cross-entropy + statistic × within-class scatter
    config.loss = loss = ConfigDict()
    loss.alpha = 0.5
    loss.statistic = 0.0
    loss.summed = False  # sum the squared error over the columns; otherwise average it
    loss.binary = False  # binary cross-entropy for each class; otherwise softmax

    config.train = train = ConfigDict()
    train.epochs = 100
    train.epoch_steps = 10  # batches an epoch; 0 for one pass over the rows
    train.batch_size = 128
    train.learning_rate = 5e-3
    train.cosine_decay = True
    train.encoder_dropout = 0.0
    train.head_dropout = 0.0
    train.members = 4  # networks in the ensemble
    train.checkpoint_seconds = 60.0

    # Rates on held-out groups of the training data, at which the thresholds are set.
    config.answers = answers = ConfigDict()
    answers.false_alarms = 0.01  # clean air that is not called none
    answers.false_unknowns = 0.02  # known gases that are called unknown

    drift.add_sections(config)
    return config
