"""The media mix model written out slowly from its description, sharing no code with the sampler."""

import numpy as np
from scipy import stats

from uncurse.media.data import Knowledge, LiftTest, Market, with_history
from uncurse.media.model import ERROR_VARIANCES

MAX_LAG = 6


def lag_weights(form, scale, shape, lags):
    time = np.arange(lags + 1)
    if form == 0:
        weights = np.exp(-time / scale)
    elif form == 1:
        weights = np.exp(-(((time - shape) / scale) ** 2))
    elif form == 2:
        weights = stats.weibull_min.sf(time, shape, scale=scale)
    else:
        weights = -np.diff(stats.weibull_min.sf(time, shape, scale=scale))
    return weights[:lags] / weights[:lags].sum()


def saturation(form, half, slope, stock):
    if form == 0:
        return stock**slope / (stock**slope + half**slope)
    return np.tanh(np.log(3) * stock / half / 2) if form == 1 else stock / (stock + half)


def quick_response(curve, exposure, lags):
    """`exposure` starts `lags` - 1 periods early."""
    weights = lag_weights(*curve[:3], lags)
    if curve[6]:
        return np.convolve(saturation(*curve[3:6], exposure), weights, "valid")
    return saturation(*curve[3:6], np.convolve(exposure, weights, "valid"))


def with_tail(curve, quick, before):
    """`before` is the response in all earlier periods."""
    share, kept = curve[7:]
    time = np.arange(len(quick))
    slow = np.convolve(quick, (1 - kept) * kept**time)[: len(quick)] + before * kept ** (time + 1)
    return (1 - share) * quick + share * slow


def response(curve, exposure, lags):
    quick = quick_response(curve, exposure, lags)
    return with_tail(curve, quick, quick[:lags].mean() * (quick[0] > 1e-6))


def small_market(seed, regions=1, periods=48, channels=3, tested=False):
    """Its outcome only sets the priors' scales. In a panel, one region misses a stretch."""
    rng = np.random.default_rng(seed)
    spend = rng.gamma(2, 1, (regions, periods, channels))
    spend[..., 0] *= rng.random((regions, periods)) < 0.6
    spend[..., -1] += spend[..., -2]
    outcome = 100 + 6 * rng.normal(size=(regions, periods))
    outcome[1:2, 10:14] = np.nan
    test = LiftTest(np.array([0, 1]), np.array([0]), 20, np.zeros((2, 1, 6)), 0.0, 15.0)
    return Market(
        step="month",
        outcome=outcome,
        exposure=with_history(spend, spend[:, :0], MAX_LAG),
        spend=spend,
        controls=rng.normal(size=(regions, periods, 1)) + spend[..., :1],
        candidates=rng.normal(size=(regions, periods, 2)),
        candidate_source=np.arange(2),
        holidays=np.zeros((periods, 0)),
        window=np.ones(periods, bool),
        known={0: Knowledge(roi=(0.5, 6.0))} if tested else {},
        control_signs={0: -1} if tested else {},
        tests=(test,) if tested else (),
    )


def half_cauchy(rng, size):
    return np.tan(rng.uniform(np.arctan(1e-3), np.pi / 2, size))


def coefficients(prior, rows, rng):
    columns = len(prior.slab)
    scale = half_cauchy(rng, columns)[prior.group] * prior.base
    scale *= np.where(prior.local, half_cauchy(rng, columns), 1)
    precision = prior.slab**-2 + np.where(prior.group >= 0, scale**-2, 0)
    return rng.normal(size=(rows, columns)) / np.sqrt(precision)


def shares(prior, rng):
    while True:
        spread = prior.spread_centre * rng.lognormal(0, prior.spread_width)
        boosts = rng.choice(prior.boosts, len(prior.centre), p=prior.boost_chances)
        relative = (
            boosts * prior.centre * prior.pooled * rng.gamma(spread**-2, size=len(prior.centre))
        )
        density = np.exp(prior.total_density - prior.total_density.max())
        log_total = rng.choice(np.linspace(-20, 8, len(density)), p=density / density.sum())
        total = prior.pooled_spend * np.exp(log_total + rng.uniform(-0.01, 0.01))
        alone = prior.centre * rng.lognormal(0, prior.width)
        share = np.where(prior.pooled, total * relative / relative.sum(), alone)
        if share.sum() < prior.ceiling:
            return share * (rng.random(len(share)) > prior.dead_chance), spread


def curve(prior, c, leanings, rng):
    """The coordinates, the variants, and the curve that they give."""
    place = rng.normal(size=(3, 2))
    odds = np.where(prior.shared, leanings[:, None], 1) * prior.chances[c]
    variants = [rng.choice(len(each), p=each / each.sum()) for each in odds]
    tables = prior.quantiles[c, range(3), variants]
    knots = np.linspace(-4.5, 4.5, tables.shape[-1])
    lag, (half, slope), tail = np.vectorize(np.interp, signature="(),(k),(k)->()")(
        place, knots, tables
    )
    half *= np.exp(prior.shallow_stretch[c] * max(1 - slope, 0))
    forms, first = prior.forms[range(3), variants], prior.saturates_first[variants[1]]
    return place, variants, [forms[0], *lag, forms[1], half, slope, first, *tail]


def errors(seen, sigma, rho, chances, rng):
    """`sigma` has a value for each period."""
    shocks = sigma * np.sqrt(rng.choice(ERROR_VARIANCES, len(seen), p=chances))
    shocks *= rng.normal(size=len(seen))
    series = shocks / np.sqrt(1 - rho**2)
    for t in range(1, len(seen)):
        if seen[t - 1]:
            series[t] = rho * series[t - 1] + shocks[t]
    return series


def draw_from_prior(model, rng):
    """Parameters named as in a fit, with the scaled outcome and lifts that they give."""
    series, media, noise = model.series, model.media, model.noise
    regions, _, periods = series.basis.shape
    channels, stride = len(media.exposure), periods + model.lags - 1
    share, spread = shares(model.shares, rng)
    leanings = rng.choice(model.curves.leanings, (channels, 3))[model.curves.kin.astype(int)]
    places, variants, curves = zip(
        *(curve(model.curves, c, leanings[c], rng) for c in range(channels)), strict=True
    )
    pace = rng.choice(len(model.drift.paces), channels, p=model.drift.pace_chances)
    drift = rng.normal(size=model.drift.centre.shape)
    drift *= np.where(model.drift.wanders, model.drift.paces[pace, None], 1)
    heights = np.exp((model.drift.centre + model.drift.width * drift) @ model.drift.basis)
    variation = np.abs(rng.normal(0, model.shares.regional_spread, (channels, 1))) * (regions > 1)
    regional = rng.lognormal(-(variation**2) / 2, variation, (channels, regions))

    shared = coefficients(model.shrinkage, 1, rng)
    own = coefficients(model.regional_shrinkage, regions, rng) * (regions > 1)
    outcome = np.einsum("gj,gjt->gt", shared + own, series.basis)
    lifts = rng.normal(size=len(media.lift))
    signed, arms = model.signed, media.arms
    options = [rng.choice(len(p), p=p) if p.any() else 0 for p in signed.option_chances]
    picked = range(len(options)), options
    slopes = rng.exponential(1 / signed.option_rate[picked])
    slopes *= rng.random(len(options)) < signed.chance
    rows = signed.option_column[picked]
    for slope, column in zip(slopes[rows >= 0], signed.columns[rows[rows >= 0]], strict=True):
        outcome += slope * column[: outcome.size].reshape(outcome.shape)
    for c, own in enumerate(curves):
        quick = quick_response(own, media.exposure[c], model.lags)
        for g in range(regions):
            part = quick[g * stride :][:periods]
            before = part[: model.tail_start].mean() * (part[0] > 1e-6)
            effect = with_tail(own, part, before) * heights[c]
            unit = regional[c, g] * media.total[c, g] / (effect @ series.observed[g])
            height = share[c] * unit
            outcome[g] += (height + unit * slopes[c] * (rows[c] < 0)) * effect
            for a in np.flatnonzero((arms.channel == c) & (arms.region == g)):
                during, other = slice(arms.first[a], arms.first[a] + arms.periods[a]), part.copy()
                other[during] = quick[arms.start[a] :][: arms.periods[a]]
                change = (effect - with_tail(own, other, before) * heights[c])[during].sum()
                lifts[arms.test[a]] += arms.weight[a] * height * change

    limits = (np.array([-1, 1]) - noise.rho_centre) / noise.rho_width
    rho = stats.truncnorm.rvs(*limits, noise.rho_centre, noise.rho_width, 2, random_state=rng)
    sigma = np.sqrt(noise.scale / rng.gamma(noise.shape, size=regions + 1))
    chances = rng.dirichlet(noise.mixture)
    power = rng.normal(noise.power_centre, noise.power_width, 1)
    grown = sigma[:, None] * np.exp(series.log_size) ** power
    for g in range(regions):
        outcome[g] += errors(series.observed[g], grown[g], rho[0], chances, rng)
    outcome += errors(series.observed[-1], grown[-1], rho[1], chances, rng) * (regions > 1)
    reported = share[:, None] * regional * media.total * series.level_share
    truth = {
        "reported": reported.sum(axis=1),
        "coordinates": places,
        "variants": variants,
        "drift": drift,
        "signed": slopes,
        "spread": spread,
        "rho": rho[: 1 + (regions > 1)],
        "sigma": sigma[: regions + (regions > 1)],
        "chances": chances,
        "power": power,
        "shared_coefficients" if regions > 1 else "coefficients": shared[0],
    }
    if regions > 1:
        truth |= {"regional_reported": reported, "regional_spread": variation[:, 0]}
    return truth, outcome * series.observed[:-1], lifts
