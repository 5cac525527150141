//! Maximum-weight matching in a sparse bipartite graph, by shortest augmenting paths.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::search::Neighbor;

/// Weights become integers of this many units, so that comparing paths is exact.
const RESOLUTION: f64 = 1e12;

/// The (row, column) pairs of a heaviest matching. `edges[row]` lists its columns and weights.
pub(super) fn heaviest_matching(edges: &[Vec<Neighbor>], columns: usize) -> Vec<(usize, usize)> {
    // Each row has a spare column of its own, at no cost, which stands for staying unmatched.
    let costs = |row: usize| {
        let real =
            edges[row].iter().map(|edge| (edge.row, (-f64::from(edge.score) * RESOLUTION) as i64));
        real.chain([(columns + row, 0)])
    };
    let all_columns = columns + edges.len();
    let mut prices = vec![0_i64; all_columns];
    let mut owners: Vec<Option<usize>> = vec![None; all_columns];
    // Each assigned row's column, and the cost of that edge.
    let mut choices = vec![(0, 0_i64); edges.len()];
    let mut distances = vec![i64::MAX; all_columns];
    let mut reached_by = vec![(0, 0_i64); all_columns];

    for start in 0..edges.len() {
        // Dijkstra's search, over costs that the prices make non-negative, up to a free column.
        let (mut queue, mut seen) = (BinaryHeap::new(), Vec::new());
        let (mut row, mut base) = (start, 0);
        let (free, length) = loop {
            for (column, cost) in costs(row) {
                let distance = base + cost + prices[column];
                if distance < distances[column] {
                    (distances[column], reached_by[column]) = (distance, (row, cost));
                    seen.push(column);
                    queue.push(Reverse((distance, column)));
                }
            }
            let is_current = |&Reverse((distance, column)): &Reverse<(i64, usize)>| {
                distance == distances[column]
            };
            let nearest = std::iter::from_fn(|| queue.pop()).find(is_current);
            let Reverse((distance, column)) = nearest.expect("the start's spare column is free");
            let Some(owner) = owners[column] else { break (column, distance) };
            (row, base) = (owner, distance - choices[owner].1 - prices[column]);
        };
        for column in seen {
            let distance = std::mem::replace(&mut distances[column], i64::MAX);
            prices[column] += length - distance.min(length);
        }
        let mut column = free;
        loop {
            let (row, cost) = reached_by[column];
            owners[column] = Some(row);
            column = std::mem::replace(&mut choices[row], (column, cost)).0;
            if row == start {
                break;
            }
        }
    }
    let pairs = choices.into_iter().enumerate().map(|(row, (column, _))| (row, column));
    pairs.filter(|&(_, column)| column < columns).collect()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, seq::index::sample};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn heaviest_by_trying_all(edges: &[Vec<Neighbor>], taken: u32) -> f32 {
        let Some((first, rest)) = edges.split_first() else { return 0.0 };
        let free = first.iter().filter(|edge| taken >> edge.row & 1 == 0);
        let with =
            free.map(|edge| edge.score + heaviest_by_trying_all(rest, taken | 1 << edge.row));
        with.fold(heaviest_by_trying_all(rest, taken), f32::max)
    }

    #[test]
    fn the_matching_is_as_heavy_as_any() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let mut edges = vec![Vec::new(); 7];
            for row in &mut edges {
                for column in sample(&mut random, 6, 3) {
                    row.push(Neighbor { row: column, score: random.random_range(-0.2..1.0) });
                }
            }
            let pairs = heaviest_matching(&edges, 6);
            let weight = |&(row, column): &(usize, usize)| {
                edges[row].iter().find(|edge| edge.row == column).unwrap().score
            };
            assert!(pairs.iter().all(|a| pairs.iter().filter(|b| a.1 == b.1).count() == 1));
            assert!(
                (pairs.iter().map(weight).sum::<f32>() - heaviest_by_trying_all(&edges, 0)).abs()
                    < 1e-5
            );
        }
    }
}
