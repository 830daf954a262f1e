"""A channel's column of the regression, from its curve."""

from uncurse.media.curves import carry_over, carryover_weights, saturate
from uncurse.media.machine import assign, clear, dot, step
from uncurse.media.model import Media
from uncurse.media.sampler.collapse import regional_features, shared_features
from uncurse.media.sampler.state import Effects, Noise, Shared, Work
from uncurse.stats.arrays import Floats


@step
def build_column(
    channel: int,
    row: int,
    new_carryover: bool,
    effects: Effects,
    media: Media,
    observed: Floats,
    work: Work,
) -> None:
    """Write into `row` the channel's response, scaled so that its coefficient is its share."""
    place, forms = effects.coordinates[channel], effects.forms[channel]
    stock = work.stock[row if new_carryover else channel]
    if new_carryover:
        carryover_weights(int(forms[0]), place[0, 0], place[0, 1], work.lag_weights)
        carry_over(media.exposure[channel], work.lag_weights, stock)
    response, column = work.response[row], work.column[row]
    saturate(int(forms[1]), place[1, 0], place[1, 1], stock, response)

    regions, periods = observed.shape[0] - 1, observed.shape[1]
    stride = periods + work.lag_weights.size - 1
    multiplier = work.scratch[0]
    for g in range(regions):
        own = response[g * stride :]
        multiplier[g] = media.total[channel, g] / (dot(observed[g], own) + 1e-100)
        assign(column[g * periods : (g + 1) * periods], multiplier[g], own)
    for s in range(len(media.segments)):
        segment = media.segments[s]
        change = 0.0
        if segment[1] == channel:
            for t in range(segment[4]):
                change += response[segment[2] * stride + segment[3] + t] - response[segment[5] + t]
        column[regions * periods + s] = change * multiplier[segment[2]] * media.segment_weight[s]


@step
def column_features(
    column: Floats,
    regional: Floats,
    media: Media,
    noise: Noise,
    factor: Floats,
    shared: Shared | None,
    out: Floats,
) -> None:
    points = regional.size * noise.root.shape[1]
    split = points + media.lift.size
    regional_features(column, regional, noise, factor, split, out)
    clear(out[points:split])
    for s in range(len(media.segments)):
        out[points + media.segments[s, 0]] += column[points + s] * regional[media.segments[s, 2]]
    if shared is not None:
        shared_features(shared, noise, split, out)
