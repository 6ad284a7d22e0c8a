"""β-VAE on the window networks of CMCS+: the control that shows what their geometry does alone."""

from torch import Tensor, nn

from cmcs.methods.vae import BetaVAE, Posterior
from cmcs.networks.window import Axis, Window, WindowDecoder, WindowEncoder, WindowShare


class _GaussianWindowEncoder(WindowEncoder):
    def forward(self, images: Tensor) -> Posterior:  # type: ignore[override]
        return Posterior(*super().forward(images).chunk(2, dim=1))


class WindowVAE(BetaVAE):
    """The first two dimensions place the window."""

    class Settings(BetaVAE.Settings):
        window: WindowShare = 0.5

    title = "Window β-VAE"
    caveat = "uses window networks with translation built in"

    def build_networks(self) -> tuple[nn.Module, nn.Module]:
        dimensions = self.task.latent_dim
        window = Window(self.task.networks, self.settings.window, [Axis(0), Axis(1)], dimensions)
        encoder = _GaussianWindowEncoder(window, 2 * dimensions)
        return encoder, WindowDecoder(window, nn.Identity(), dimensions - 2)
