//! One sort for every type of item, since each copy of the standard library's adds 1.5 KB to the download.

/// Equal keys keep their order.
pub fn sort_by_key<T>(items: &mut Vec<T>, key: &dyn Fn(&T) -> u64) {
    let order = sorted(items.iter().map(key).zip(0..).collect());
    let mut old: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(order.into_iter().filter_map(|(_, place)| old[place].take()));
}

fn sorted(mut keyed: Vec<(u64, usize)>) -> Vec<(u64, usize)> {
    keyed.sort_unstable();
    keyed
}
