//! The mathematics of each stage, on seeded data.

use ndarray::{Array2, Axis, array, s};
use ndarray_linalg::{JobSvd, SVDDC};
use specnorm::{Pipeline, Recipe};

use crate::support::*;

fn centered(a: &Array2<f64>) -> Array2<f64> {
    a - &a.mean_axis(Axis(0)).unwrap()
}

/// Replaces each singular value by `new(index, value, η)`, through a full SVD.
fn with_spectrum(a: &Array2<f64>, new: impl Fn(usize, f64, f64) -> f64) -> Array2<f64> {
    let (u, mut sigma, vt) = a.svddc(JobSvd::Some).unwrap();
    let eta = (sigma.dot(&sigma) / sigma.len() as f64).sqrt();
    sigma.indexed_iter_mut().for_each(|(index, value)| *value = new(index, *value, eta));
    (u.unwrap() * sigma).dot(&vt.unwrap())
}

/// The definitions, one stage at a time in f64, with nothing fused.
fn oracle(pipeline: &str, a: &Array2<f64>) -> Array2<f64> {
    if let Some(round) = pipeline.strip_prefix("I-") {
        return (0..5).fold(unit(a), |a, _| oracle(round, &a));
    }
    pipeline.split('+').fold(a.clone(), |a, stage| match stage {
        "C" => centered(&a),
        "L" => unit(&a),
        "PR" => {
            with_spectrum(&centered(&a), |index, value, _| if index == 0 { 0.0 } else { value })
        }
        "SN" => with_spectrum(&a, |_, value, eta| value.min(2.0 * eta)),
        "SSV" => with_spectrum(&a, |_, value, eta| if value > 1e-4 * eta { eta } else { 0.0 }),
        "SSVZ" => with_spectrum(&a, |index, value, _| if index < 40 { value } else { 0.0 }),
        "SVD(k=8)" => a.dot(&a.svddc(JobSvd::Some).unwrap().2.unwrap().slice(s![..8, ..]).t()),
        "PCA(k=8)" => oracle("C+SVD(k=8)", &a),
        "None" => a,
        _ => unreachable!("{stage} has no oracle"),
    })
}

fn pipelines_with_an_oracle() -> impl Iterator<Item = &'static str> {
    PIPELINES.into_iter().filter(|&name| name != "GeoMediaN").chain([
        "PR+SSV+L",
        "C+C+SN+SN",
        "L+PR+SN",
        "SSVZ+C",
        "PCA(k=8)+SSV",
        "SVD(k=8)+C+SN+L",
    ])
}

#[test]
fn fused_runs_agree_with_the_definitions() {
    let mut with_zero_rows = skewed(300, 20, 3);
    with_zero_rows.slice_mut(s![..;7, ..]).fill(0.0);
    for input in [skewed(1100, 48, 1), skewed(20, 300, 2), with_zero_rows] {
        for pipeline in pipelines_with_an_oracle() {
            let context = format!("{pipeline} on {:?}", input.dim());
            assert_same_products(
                &normalized(pipeline, &input),
                &oracle(pipeline, &input),
                1e-5,
                &context,
            );
        }
    }
}

#[test]
fn wide_rows_agree_with_the_definitions() {
    for input in [skewed(700, 640, 1), skewed(30, 700, 2), skewed(530, 1030, 3)] {
        for pipeline in ["C+SN+L+SN", "PR"] {
            assert_same_products(
                &normalized(pipeline, &input),
                &oracle(pipeline, &input),
                1e-5,
                pipeline,
            );
        }
    }
}

#[test]
fn a_crowded_space_keeps_its_digits() {
    let crowded = matrix(&named("w", &(skewed(700, 48, 1) + 1000.0)));
    for pipeline in pipelines_with_an_oracle() {
        assert_same_products(
            &normalized(pipeline, &crowded),
            &oracle(pipeline, &crowded),
            1e-3,
            pipeline,
        );
    }
}

#[test]
fn sn_caps_the_large_values_and_leaves_the_others() {
    let input = skewed(900, 30, 4);
    let before = singular_values(&input);
    for beta in [0.1, 1.0, 2.0, 50.0] {
        let cap = beta * (before.dot(&before) / 30.0).sqrt();
        let after = singular_values(&normalized(&format!("SN(beta={beta})"), &input));
        assert!(
            before
                .iter()
                .zip(&after)
                .all(|(before, after)| (after / before.min(cap) - 1.0).abs() < 1e-5),
            "{beta}"
        );
    }
}

#[test]
fn sn_turns_to_the_principal_axes_unless_the_basis_is_kept() {
    let input = skewed(900, 12, 5);
    let turned = normalized("SN", &input);
    let gram = turned.t().dot(&turned);
    assert!(largest(&(&gram - &Array2::from_diag(&gram.diag()))) < 1e-5 * largest(&gram));

    let recipe = Recipe { keep_basis: true, ..Recipe::from("SN".parse::<Pipeline>().unwrap()) };
    let kept = matrix(&recipe.normalize(&named("w", &input)).unwrap().1);
    assert!(largest(&(&kept - &oracle("SN", &input))) < 1e-5 * largest(&kept));
}

#[test]
fn geomedian_gives_unit_rows_and_zero_mean() {
    let output = normalized("GeoMediaN", &skewed(1500, 10, 6).exp());
    assert!(largest(&(&output - &unit(&output))) < 1e-6);
    assert!(largest(&(&output - &centered(&output))) < 1e-6);
}

#[test]
fn geomedian_lands_on_a_median_that_is_a_row() {
    let output = normalized(
        "GeoMediaN",
        &array![[0.0, 0.0], [0.0, 0.0], [0.0, 0.0], [3.0, 4.0], [0.0, 2.0]],
    );
    assert!(
        largest(&(output - array![[0.0, 0.0], [0.0, 0.0], [0.0, 0.0], [0.6, 0.8], [0.0, 1.0]]))
            < 1e-6
    );
    // Here the mean, where the search starts, is a row but not the median.
    let output = normalized("GeoMediaN", &array![[0.0], [1.0], [2.0], [4.0], [13.0]]);
    assert_eq!(output, array![[-1.0], [-1.0], [0.0], [1.0], [1.0]]);
}

#[test]
fn pr_leaves_nothing_along_the_removed_directions() {
    let input = skewed(800, 16, 7);
    let top = centered(&input).svddc(JobSvd::Some).unwrap().2.unwrap().slice_move(s![..3, ..]);
    assert!(largest(&normalized("PR(k=3)", &input).dot(&top.t())) < 1e-4);
}

#[test]
fn rotating_or_scaling_the_input_changes_no_cosine() {
    let input = skewed(600, 48, 8);
    for pipeline in PIPELINES {
        let expected = unit(&normalized(pipeline, &input));
        for changed in [input.dot(&rotation(48, 9)), &input * 1e30, &input * 1e-30] {
            assert_same_products(&unit(&normalized(pipeline, &changed)), &expected, 2e-5, pipeline);
        }
    }
}

#[test]
fn equal_singular_values_are_cut_at_the_right_count() {
    let rank = |a: Array2<f64>| singular_values(&a).iter().filter(|&&value| value > 1e-4).count();
    for dim in 4..60 {
        assert_eq!(rank(normalized("PR", &Array2::eye(dim))), dim - 2);
        assert_eq!(rank(normalized("C+SSVZ(k=2)", &Array2::eye(dim))), 2);
    }
}

#[test]
fn pr_is_refused_on_rows_that_lie_on_a_line() {
    let line = noise(2000, 1, 1).dot(&noise(1, 100, 2)) + 0.1;
    let recipe = Recipe::from("PR+L".parse::<Pipeline>().unwrap());
    let error = recipe.normalize(&named("w", &line)).unwrap_err();
    assert_says(&error.to_string(), &["every direction"]);
    assert!(recipe.normalize(&named("w", &(line + 1e-4 * noise(2000, 100, 3)))).is_ok());
}

#[test]
fn one_dimension_works() {
    let input = array![[3.0], [-1.0], [2.0], [-5.0]];
    assert_eq!(normalized("I-C+SN+L", &input), array![[1.0], [-1.0], [1.0], [-1.0]]);
}

#[test]
fn centring_is_refused_where_only_noise_would_remain() {
    let row = skewed(1, 8, 1);
    for input in [row.clone(), row.select(Axis(0), &[0; 600])] {
        for pipeline in ["C", "PR", "GeoMediaN", "I-C+SN+L"] {
            let error = Recipe::from(pipeline.parse::<Pipeline>().unwrap())
                .normalize(&named("w", &input))
                .unwrap_err();
            assert_says(&error.to_string(), &["rounding noise"]);
        }
    }
    let run = Scratch::new().pipe("normalize - -o -", b"a 1 2\n");
    assert_says(&run.stderr, &["only one row", "specnorm fit", "specnorm apply"]);
}

/// Unit noise, and one direction of this deviation.
fn dominated(deviation: f64) -> Array2<f64> {
    let mut rows = noise(400, 8, 1);
    rows.column_mut(0).mapv_inplace(|value| value * deviation);
    rows.dot(&rotation(8, 2))
}

#[test]
fn what_a_stage_leaves_of_a_removed_direction_is_not_whitened() {
    for deviation in [100.0, 1e3, 1e4] {
        for pipeline in ["PR+SSV", "PR+L+SSV", "PR+SN+SSV", "PR+SSV+SSV", "PR+SN(beta=1e-5)+SSV"] {
            let values = singular_values(&normalized(pipeline, &dominated(deviation)));
            assert!(values[6] > 0.99 * values[0], "{pipeline} at {deviation}: {values}");
            assert!(values[7] < 1e-2 * values[0], "{pipeline} at {deviation}: {values}");
        }
    }
    let flat = noise(400, 7, 1).dot(&rotation(8, 2).slice(s![..7, ..])) + 1000.0;
    assert!(singular_values(&normalized("GeoMediaN+SSV", &flat))[7] < 1e-2);
}

#[test]
fn a_reference_after_pr_holds_for_the_same_rows_reversed() {
    let (scratch, rows) = (Scratch::new(), dominated(1000.0));
    scratch.save("a.npy", &named("w", &rows));
    let words = (0..400).rev().map(|row| format!("w{row}")).collect();
    let reversed = rows.slice(s![..;-1, ..]).mapv(|value| value as f32);
    scratch.save("b.npy", &specnorm::Embeddings::new(Some(words), reversed).unwrap());
    let reference = scratch.ok("stats a.npy -p PR --json");
    assert_eq!(reference.json()["spaces"][0]["singular_values"][7], 0.0);
    scratch.write("ref.json", reference.stdout);
    scratch.ok("check b.npy --reference ref.json");
}

#[test]
fn the_lowest_beta_is_exact_and_a_lower_one_is_refused() {
    let input = skewed(20, 30, 1);
    let rank = |a: Array2<f64>| singular_values(&a).iter().filter(|&&value| value > 1e-2).count();
    assert_eq!(rank(normalized("I-C+SN(beta=1e-6)+L", &input)), 19);
    Scratch::new().refuses("normalize data/en.vec -o a.vec --beta 1e-20", &["at least 1e-6"]);
}

#[test]
fn geomedian_says_what_it_could_not_do() {
    let run = |pipeline: &str, rows: &[u8]| {
        Scratch::new().pipe(&format!("normalize - -o - -q -p {pipeline}"), rows).stderr
    };
    assert_says(&run("GeoMediaN", b"a 1 1\nb 1 1\nc 1 1\nd 3 4\ne 0 2\n"), &["zeroed 3 rows"]);
    let rows = b"a 1.1 0.3 2\nb -1 1.7 0\nc 0.2 -1 1\nd 3 4.1 -1\ne 0.7 2 5\n";
    assert_says(&run("GeoMediaN(tolerance=1e-300)", rows), &["stopped short"]);
    assert_eq!(run("GeoMediaN", rows), "");
}

#[test]
fn pr_leaves_no_trace_of_a_dominant_direction_in_its_output() {
    let values = singular_values(&normalized("SSV", &normalized("PR", &dominated(1000.0))));
    assert!(values[7] < 1e-2 * values[0], "{values}");
}

#[test]
fn a_share_keeps_the_fewest_directions_that_hold_it() {
    let input = skewed(500, 20, 1);
    let squares = singular_values(&input).pow2();
    let share = squares.slice(s![..5]).sum() / squares.sum();
    assert_eq!(normalized(&format!("SVD(share={})", share - 1e-4), &input).ncols(), 5);
    assert_eq!(normalized(&format!("SVD(share={})", share + 1e-4), &input).ncols(), 6);
    assert_eq!(normalized("PCA(share=1)", &skewed(7, 20, 1)).ncols(), 6);
    for (pipeline, cause) in [
        ("SVD", "k=NUMBER"),
        ("SVD(k=301)", "at most the 300"),
        ("PCA(k=2,share=1)", "cannot read"),
    ] {
        Scratch::new().refuses(&format!("normalize data/en.vec -o a.npy -p {pipeline}"), &[cause]);
    }
}

#[test]
fn iterations_stop_at_the_first_stage_that_shrinks() {
    let input = skewed(300, 20, 1);
    assert_eq!(
        normalized("I(iterations=2)-C+L+SVD(k=8)+L", &input),
        normalized("L+C+L+C+L+SVD(k=8)+L", &input)
    );
}

#[test]
fn many_rows_agree_with_the_definitions_even_if_they_repeat() {
    let period = skewed(512, 40, 1);
    for input in [
        skewed(34_000, 40, 1),
        period.select(Axis(0), &Vec::from_iter((0..60_000).map(|row| row % 512))),
    ] {
        for pipeline in ["I-C+SN+L", "PR"] {
            let [found, expected] = [normalized(pipeline, &input), oracle(pipeline, &input)]
                .map(|all| all.slice_move(s![..500, ..]));
            assert_same_products(&found, &expected, 3e-6, pipeline);
        }
    }
}
