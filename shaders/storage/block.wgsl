// Any block type, element by element, through its decoder.

fn $vector(at: u32) -> vec4f {
    let column = at % $ROW_LEN;
    return run_vec4($run($row(at), column / 32, column / 16 % 2), column / 4 % 4);
}

#if !FOUR
fn $access(at: u32) -> f32 { return $vector(at)[at % 4]; }
#else
fn $access(at: u32) -> vec4f { return $vector(at); }
#end
